"""Sources of images and responses, all read into one Dataset."""
