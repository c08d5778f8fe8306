"""An app's latest figures in a few lines, for a maker who does not open the dashboard.

`_content` chooses what to say, by the same rules as the overview. `_text` writes it as Markdown or
as a chat message.
"""

from hubbub_dashboards.digest._content import digest_of
from hubbub_dashboards.digest._text import as_chat_message, as_markdown

__all__ = ["as_chat_message", "as_markdown", "digest_of"]
