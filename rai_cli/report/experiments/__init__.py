"""An experiment's own tables and figures, as its YAML file lays them out."""
