"""Test vectors that every SDK is held to. README.md describes the files."""
