"""Learning from recordings with numpy alone, so that it runs on a unit as well as a laptop."""
