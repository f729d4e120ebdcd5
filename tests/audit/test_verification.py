import hashlib
import io
import json
import re
import shutil
from base64 import b64decode, b64encode
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sqlalchemy import delete, update

from formside.audit import admin_log, chain, checkpoints, export, log, text_erasure, verification
from formside.audit.log import ChatRecord, entries
from formside.audit.verification import VerificationError
from formside.db import now
from support.audit import call, exchange, write
from support.commands import formside
from support.server import Server

BESIDE = ("hash", "text", "details", "salt", "erasedBy")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """An export with details, an erasure, checkpoints and a rotated key."""
    _settings, db, vault = Server(tmp_path_factory.mktemp("sample")).installation
    actor = admin_log.SystemActor("default")
    write(
        db, "default", *exchange("To be erased"), ChatRecord("prompt", 'É "q"\n\u2028\x01😀', {"context": "Be brief."})
    )
    with db.writing() as connection:
        checkpoints.sign(connection, vault, "default")
        first_key = checkpoints.load_public_keys(connection, vault)
        text_erasure.erase(connection, "default", [1, 2], text="Asked for")
        checkpoints.rotate_key(connection, vault, actor)
    write(db, "default", *exchange("An order?", "Yes.", *call("find", "{}", "Open")))
    lines = b"".join(export.export_log(db, vault, actor)).splitlines()
    with db.reading() as connection:
        return SimpleNamespace(lines=lines, keys=checkpoints.load_public_keys(connection, vault), first_key=first_key)


def verify(lines, keys):
    return verification.verify_export(io.BytesIO(b"\n".join(lines)), keys)


def with_entry(lines, sequence, change):
    """`change` gives the lines that take the entry's place."""
    parsed = map(json.loads, lines)
    changed = (change(each) if each["sequence"] == sequence and "keyId" not in each else [each] for each in parsed)
    return [json.dumps(line).encode() for lines in changed for line in lines]


def without(line, *names):
    return {name: value for name, value in line.items() if name not in names}


def test_an_export_verifies_however_it_was_saved_and_with_the_first_key_alone(sample):
    respaced = [json.dumps(json.loads(line)).encode() + b"\r" for line in sample.lines]
    assert verify([b"\xef\xbb\xbf" + respaced[0], *respaced[1:], b""], sample.first_key).sequence == 10


@settings(max_examples=400)
@given(data=st.data())
def test_any_change_to_an_export_is_caught(sample, data):
    lines = list(sample.lines)
    position = st.integers(0, len(lines) - 2)
    for _change in range(data.draw(st.integers(1, 2))):
        at, other = (data.draw(position) % len(lines) for _each in range(2))
        at = data.draw(st.sampled_from([at, at, at, len(lines) - 1]))
        line = json.loads(sample.lines[at % len(sample.lines)])
        name = data.draw(st.sampled_from([*line, *BESIDE, "extra"]))
        match data.draw(st.sampled_from(["byte", "set", "unset", "remove", "copy", "move", "cut"])):
            case "byte":
                offset, byte = (
                    data.draw(st.integers(0, len(lines[at]) - 1)),
                    data.draw(st.binary(min_size=1, max_size=1)),
                )
                lines[at] = lines[at][:offset] + byte + lines[at][offset + 1 :]
            case "set":
                value = data.draw(st.none() | st.booleans() | st.integers(0, 12) | st.text(max_size=3) | st.just([]))
                lines[at] = json.dumps(line | {name: value}).encode()
            case "unset":
                lines[at] = json.dumps(without(line, name)).encode()
            case "remove" if len(lines) > 1:
                del lines[at]
            case "copy":
                lines.insert(other, lines[at])
            case "move":
                lines.insert(other, lines.pop(at))
            case "cut":
                del lines[at + 1 :]
    assume(meaning(lines) != meaning(sample.lines))
    with pytest.raises(VerificationError):
        verify(lines, sample.keys)


def meaning(lines):
    try:
        return [json.dumps(json.loads(line), sort_keys=True) for line in lines]
    except ValueError:
        return None


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (lambda line: [line | {"model": "other"}], "Entry 6 has been changed"),
        (lambda line: [line | {"text": "No order?"}], "text of entry 6 has been changed"),
        (lambda line: [], "Entry 6 is missing"),
        (lambda line: [line | {"v": 2}], "Entry 6 cannot be verified: the log has format 2"),
        (lambda line: [without(line, "text", "salt")], "text of entry 6 was removed"),
        (lambda line: [without(line, "text", "salt") | {"erasedBy": 8}], "text of entry 6 was removed"),
        (lambda line: [without(line, "text", "salt") | {"erasedBy": 99}], "text of entry 6 was removed"),
    ],
)
def test_the_first_bad_entry_is_named(sample, change, verdict):
    with pytest.raises(VerificationError, match=verdict):
        verify(with_entry(sample.lines, 6, change), sample.keys)


def test_a_text_cannot_hide_behind_a_real_erasure_or_a_repeated_key(sample):
    hidden = with_entry(sample.lines, 3, lambda line: [without(line, "text", "details", "salt") | {"erasedBy": 4}])
    with pytest.raises(VerificationError, match="Entry 4 erased other entries"):
        verify(hidden, sample.keys)
    with pytest.raises(VerificationError, match="entry 1 belongs"):
        verify([b'{"model":"other",' + sample.lines[0][1:], *sample.lines[1:]], sample.keys)


def test_a_chain_that_was_computed_anew_fails_at_its_signature(sample):
    lines, previous = [json.loads(line) for line in sample.lines], chain.GENESIS
    lines[1]["outcome"] = "failed"
    for line in (each for each in lines if each["kind"] != "checkpoint"):
        line["hash"] = previous = chain.hash_entry(previous, chain.canonical_json(without(line, *BESIDE)))
    with pytest.raises(VerificationError, match="Entries 1 to 3 are not as they were signed"):
        verify([chain.canonical_json(line) for line in lines], sample.keys)


def test_a_key_that_was_replaced_signs_nothing_more():
    old, new = Ed25519PrivateKey.generate(), Ed25519PrivateKey.generate()
    head, successor = log.LogHead(0, chain.GENESIS, now()), b64encode(new.public_key().public_bytes_raw()).decode()
    rotation = checkpoints.sign_checkpoint(old, "default", head, next_key=successor)
    trusted = {checkpoints.key_id(old.public_key()): old.public_key()}
    assert verify([rotation, checkpoints.sign_checkpoint(new, "default", head, lines=1)], trusted).last
    with pytest.raises(VerificationError, match="invalid signature"):
        verify([rotation, checkpoints.sign_checkpoint(old, "default", head, lines=1)], trusted)


def test_the_format_is_as_the_manual_says(sample):
    def canonical(value):
        return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()

    previous, lines = "0" * 64, [json.loads(line) for line in sample.lines]
    for line in lines:
        if line["kind"] == "checkpoint":
            key = load_pem_public_key(checkpoints.to_pem({"": sample.keys[line["keyId"]]}))
            key.verify(b64decode(line["signature"]), canonical(without(line, "signature")))
            assert line["keyId"] == hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]
        else:
            previous = hashlib.sha256(previous.encode() + canonical(without(line, *BESIDE))).hexdigest()
        assert line["hash"] == previous
        if "salt" in line:
            texts = {name: line[name] for name in ("text", "details") if name in line}
            assert line["textHash"] == hashlib.sha256(line["salt"].encode() + canonical(texts)).hexdigest()
    assert [line["erasedHash"] for line in lines if "erasedHash" in line] == [hashlib.sha256(b"1\n2\n").hexdigest()]
    assert lines[-1]["lines"] == len(lines) - 1


@pytest.mark.parametrize(
    ("statement", "verdict"),
    [
        (update(entries).values(text="No."), "text of entry 4 has been changed"),
        (update(entries).values(text=None, salt=None), "text of entry 4 was removed"),
        (update(entries).values(reference="HIDDEN"), "Entry 4 has been changed"),
        (update(entries).values(entry="{"), "Entry 4 has been changed"),
        (delete(entries), "Entry 4 is missing"),
    ],
)
def test_the_button_catches_a_change_in_the_database(server, keeper, write, statement, verdict):
    reference = write(*exchange("One"), *exchange("Two"))
    with server.db.writing() as connection:
        connection.execute(statement.filter_by(workspace=keeper.user.workspace, sequence=4))
    assert verdict in keeper.post("/audit/verification").text
    assert "Verification failed" in keeper.get("/audit/proof").text
    assert "Two" in keeper.get("/audit", params={"reference": reference}).text


def test_the_page_verifies_an_export_and_a_checkpoint_across_a_rotation(keeper, write):
    write(*exchange("One"))
    key, earlier = checkpoints.from_pem(keeper.get("/api/audit/key").content), keeper.get("/api/audit/checkpoint")
    keeper.post("/admin/retention/key")
    whole = keeper.get("/api/audit/export").content
    assert verify(whole.splitlines(), key).last.key_id not in key
    assert len(checkpoints.from_pem(keeper.get("/api/audit/key").content)) == 2

    def verdict(path, **files):
        return keeper.post(f"/audit/{path}", files={name: ("file", content) for name, content in files.items()}).text

    assert "whole and unchanged" in verdict("export-verification", export=whole)
    assert "text of entry 1 has been changed" in verdict("export-verification", export=whole.replace(b"One", b"Two"))
    assert "whole and unchanged" in verdict("verification", checkpoint=earlier.content)
    assert "not signed" in verdict("verification", checkpoint=earlier.content.replace(b'"time":"2', b'"time":"3'))
    assert "This is not a checkpoint" in verdict("verification", checkpoint=b"%PDF")
    assert "has format 2" in verdict("verification", checkpoint=earlier.content.replace(b'"v":1', b'"v":2'))


def test_the_commands_export_verify_and_catch_a_rollback(tmp_path, sample):
    server, file, later = Server(tmp_path), tmp_path / "log.jsonl", tmp_path / "checkpoint.json"
    _settings, db, vault = server.installation
    write(db, "default", *exchange("One"))
    with db.writing() as connection:
        checkpoints.sign(connection, vault, "default")
        (key := tmp_path / "key.pem").write_bytes(checkpoints.to_pem(checkpoints.load_public_keys(connection, vault)))
    shutil.copytree(tmp_path / "data", tmp_path / "backup")

    assert (formside("audit", "export", file, data=tmp_path / "data").exit_code, file.stat().st_mode & 0o077) == (0, 0)
    later.write_bytes(file.read_bytes().splitlines()[-1])
    offline = formside("audit", "verify", file, "--key", key, "--checkpoint", later, data=tmp_path / "nowhere")
    assert re.match("Verified up to entry 3.\n.*still holds the given checkpoint", offline.stdout)
    assert formside("audit", "verify", file, data=tmp_path / "data").exit_code == 0
    assert "Give it with --key" in formside("audit", "verify", file, data=tmp_path / "nowhere").stderr
    assert "has none of Formside’s data" in formside("audit", "verify", data=tmp_path / "nowhere").stderr
    assert not (tmp_path / "nowhere").exists()

    rolled_back = formside("audit", "verify", "--checkpoint", later, data=tmp_path / "backup")
    assert rolled_back.exit_code == 1
    assert re.search("Entry 3 is missing.*rolled back", rolled_back.stderr)
    key.write_bytes(checkpoints.to_pem(sample.keys))
    assert "unknown key" in formside("audit", "verify", file, "--key", key, data=tmp_path / "data").stderr


def test_a_log_that_went_on_after_a_rollback_is_caught_too(server, keeper, write):
    workspace = keeper.user.workspace
    with server.db.reading() as connection:
        empty = log.get_head(connection, workspace)
    write(*exchange("Regretted"))
    earlier = keeper.get("/api/audit/checkpoint").content
    with server.db.writing() as connection:
        for table in (entries, checkpoints.checkpoints):
            connection.execute(delete(table).filter_by(workspace=workspace))
        connection.execute(update(log.heads).filter_by(workspace=workspace).values(empty._asdict()))
    write(*exchange("Harmless"), *exchange("And more"))
    verdict = keeper.post("/audit/verification", files={"checkpoint": ("file", earlier)}).text
    assert "Entry 2 is not the one in the given checkpoint" in verdict
