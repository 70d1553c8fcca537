"""Item layout and repositories, over one narrow table interface."""
