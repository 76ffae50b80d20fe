"""What the driver models share: the estimators' base, networks, trees and the model file."""
