"""The only use of Streamlit's internals. If a release changes them, uploads merely take more memory."""

from contextlib import suppress


def release_upload(file_id: str) -> None:
    """Drop an uploaded file from the server's memory now, and not when its tab closes."""
    with suppress(ImportError, AttributeError, TypeError):
        from streamlit.runtime.scriptrunner import get_script_run_ctx

        context = get_script_run_ctx()
        context.uploaded_file_mgr.remove_file(context.session_id, file_id)  # type: ignore[union-attr]
