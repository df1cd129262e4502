"""The extension points, and the clients of the outside services that can fill them."""
