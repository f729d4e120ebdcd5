"""What a server loads before anybody needs it. Each library here would add to every start, and to the idle memory."""

import re

HEAVY_LIBRARIES = {
    *("aiohttp", "aiosmtplib", "jwt", "mcp", "openai", "pydantic"),
    *("gguf", "huggingface_hub", "numpy", "onnxruntime", "xllamacpp"),
    *("PIL", "cv2", "fontTools", "pypdfium2", "pytesseract", "rapidocr", "typst"),
    *("bs4", "lxml", "mammoth", "python_calamine", "trafilatura", "xlsxwriter"),
    *("alembic", "jsonschema", "phonenumbers", "pydantic_monty", "stdnum", "tree_sitter"),
}


def test_an_idle_server_has_imported_no_heavy_library(own_server):
    assert own_server.db  # migrates, which the server then need not
    own_server.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    del own_server.environment["FORMSIDE_EMBEDDING_MODEL"]
    own_server.start().anonymous().get("/sign-in").raise_for_status()
    own_server.stop()
    imported = set(re.findall(r"^import time:.*\| +(\w+)", own_server.output, re.MULTILINE))
    assert "litestar" in imported
    assert imported & HEAVY_LIBRARIES == set()
