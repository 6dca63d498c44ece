"""HTTP that the API and the pages share: the listener, the guards and the error replies."""
