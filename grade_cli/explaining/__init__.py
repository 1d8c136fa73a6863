"""Why a model gave an image its grade."""
