"""The jobs that commands.py times."""
