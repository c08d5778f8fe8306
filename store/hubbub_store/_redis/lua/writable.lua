#!lua
-- Writes nothing. But it doesn't say so, and Redis refuses it whenever it would refuse an upload:
-- as a replica, at its memory limit, or when it can't save.
return 1
