# The package as users install it: a wheel on the newest Python, and a git URL with the oldest dependencies.
.venv/bin/pip install -q uv
uv() { UV_NATIVE_TLS=1 UV_PYTHON_DOWNLOADS=never "$checkout/.venv/bin/uv" -q "$@"; }
checkout=$PWD

# The tests, away from the source, so that they import the installed package.
mkdir "$scratch/away"
git ls-files -z -- . ':!rsv_stream' | xargs -0 cp --parents -t "$scratch/away"
export RSV_TEST_DATA="${RSV_TEST_DATA:-$checkout/../shared/data}"

newest_python() {
  for python in $(compgen -c python3. | grep -E '^python3\.[0-9]+$' | sort -u) "$HOME"/.pyenv/versions/3*/bin/python3; do
    "$python" -c 'import sys; print(sys.version_info[1], sys.executable)' 2>/dev/null || true
  done | sort -n | tail -1 | cut -d' ' -f2-
}

main_job() {
  "$1/bin/rsv" train corpus.txt -o "$1.zarr" --quiet
  "$1/bin/rsv" neighbors "$1.zarr" wa -n 2
  "$1/bin/rsv" export "$1.zarr" "$1.txt"
}

step "from a git URL with the oldest dependencies, and as a wheel on $(newest_python)"
uv venv --python .venv/bin/python "$scratch/oldest"
.venv/bin/python .ci/oldest.py >"$scratch/oldest-versions.txt"
uv pip install --python "$scratch/oldest" -c "$scratch/oldest-versions.txt" \
  "rsv-stream[all] @ git+file://$checkout" pytest hypothesis
uv build --wheel --out-dir "$scratch" .
uv venv --python "$(newest_python)" "$scratch/newest"
uv pip install --compile-bytecode --python "$scratch/newest" "$(echo "$scratch"/*.whl)[test]"
cd "$scratch/away"
"$scratch/oldest/bin/python" -c 'import pathlib, tests.synthetic as s; s.write_corpus(pathlib.Path("corpus.txt"))'

step "the main job where site-packages is read-only"
# Root ignores permissions, so the folder is mounted read-only in a namespace of its own.
export -f main_job
XDG_CACHE_HOME="$scratch/cache" unshare --map-root-user --mount bash -ec \
  'mount --bind -o ro "$0" "$0"; main_job "$0"' "$scratch/newest" &
main_job "$scratch/oldest"
wait $!
find "$scratch/cache" -name '*.nbi' | grep -c . # the kernels were cached in the user's folder instead

step "the tests on the newest Python, and the core's with the oldest dependencies"
"$scratch/oldest/bin/python" -m pytest -q tests/method tests/store tests/cli/test_train.py >"$scratch/oldest.log" &
"$scratch/newest/bin/python" -m pytest -q -n 2 --dist loadfile
wait $! || { cat "$scratch/oldest.log"; exit 1; }
tail -1 "$scratch/oldest.log"
cd "$checkout"
