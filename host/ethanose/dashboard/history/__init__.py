"""The past: exposures and drives as the owner reads them, and the files made from them."""
