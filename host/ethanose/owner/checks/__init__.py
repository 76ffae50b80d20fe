"""`ethanose doctor`: the check of every part, the swab test and the dose test."""
