# Sourced by the scripts beside it, which set $root first.

# Makes .venv with the named extra ("" for none), unless it already matches pyproject.toml.
prepare() {
    venv=$root/.venv
    stamp=$venv/installed-${1:-base}
    cmp -s "$root/pyproject.toml" "$stamp" && return
    # -I keeps the folder under review off the import path.
    if ! python3 -I -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        echo "darkcat needs Python 3.11 or newer as python3." >&2
        exit 2
    fi
    echo "Installing darkcat's dependencies into $venv ..." >&2
    {
        { [ -x "$venv/bin/pip" ] || python3 -I -m venv "$venv"; } &&
            "$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check --editable "$root${1:+[$1]}" &&
            "$venv/bin/python" -I -m compileall -q "$root/darkcat"
    } >&2 </dev/null || {
        echo "The install failed: see above. Delete $venv to start again." >&2
        exit 2
    }
    cp "$root/pyproject.toml" "$stamp"
    cp "$root/pyproject.toml" "$venv/installed-base"
}
