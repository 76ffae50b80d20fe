"""The hardware, and its wire-level mocks."""
