"""What the driver models share: networks, trees and the file format."""
