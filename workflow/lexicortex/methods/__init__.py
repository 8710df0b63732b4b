"""The paragraphs of the methods section that several analysis kinds share."""
