"""A study: its people, phases and breath readings, and the cases made from them."""
