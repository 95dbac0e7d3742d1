"""The training code of the models that are built into the server."""
