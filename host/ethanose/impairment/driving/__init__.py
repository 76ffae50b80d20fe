"""How a person drives and where they look, as signs of alcohol."""
