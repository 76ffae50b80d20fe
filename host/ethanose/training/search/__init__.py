"""The genetic search for features, and the compiled SVM that scores its candidates."""
