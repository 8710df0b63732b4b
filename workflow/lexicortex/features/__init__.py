"""From stimulus text to stimulus × feature arrays, one module per family of models."""
