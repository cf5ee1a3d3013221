"""Other ways to make the blocks of a sweep. Engines move data, and hold no formula."""
