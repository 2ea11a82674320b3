"""qhw beside its peers. `tox -e bench` runs all of it, and `tox -e bench -- NAME` one part."""
