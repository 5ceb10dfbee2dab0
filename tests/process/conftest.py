from tests.strikes.conftest import _scratch_marker, ledger, ledger_file, temp_folder  # noqa: F401
