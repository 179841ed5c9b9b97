"""The audit of any model's saved predictions. (`rai_cli.audit` is its function.)"""
