"""The SVM scorer, the genetic search and the recipes that make a model."""
