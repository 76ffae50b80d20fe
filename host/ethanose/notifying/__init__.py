"""What to tell a person, and sending it. The unit and the dashboard share this code."""
