"""The fleet's server on Debian: its files, its accounts and its backup. See docs/server.md."""
