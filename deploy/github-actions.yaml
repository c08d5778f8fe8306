# Publishes an app's lock before its release ships, so that the first devices are counted. Copy this
# to .github/workflows/release.yaml, and give the job that ships the app `needs: publish-lock`.
#
# In the repository's settings for Actions, add:
#   the secret HUBBUB_TOKEN          from `hubbub token create ci --scope publish --app APP`
#   the variable TELEMETRY_URL       the dashboard's address, like https://example.com/dashboard
#   the variable TELEMETRY_PACKAGE   the Hubbub that planned the lock, as pip takes it, like
#                                    hubbub[server] @ git+https://example.com/hubbub.git@COMMIT
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  publish-lock:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install Hubbub
        run: pip install "${PACKAGE:?Set the variable TELEMETRY_PACKAGE}"
        env:
          PACKAGE: ${{ vars.TELEMETRY_PACKAGE }}
      - name: Check that the lock matches the schema
        run: hubbub plan hubbub.toml --check
      - name: Publish the lock
        run: hubbub publish hubbub.lock --url "$URL"
        env:
          URL: ${{ vars.TELEMETRY_URL }}
          HUBBUB_TOKEN: ${{ secrets.HUBBUB_TOKEN }}
