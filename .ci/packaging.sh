#!/usr/bin/env bash
# The package as users install it: a wheel on the newest Python, and a git URL with the oldest dependencies.
set -euo pipefail
checkout=$PWD scratch=$1
export RSV_TEST_DATA="${RSV_TEST_DATA:-$checkout/../shared/data}"
step() { printf '\n-- %s (at %s s)\n' "$1" "$SECONDS"; }

python3 -m pip install -q --target "$scratch/uv" uv
uv() { UV_NATIVE_TLS=1 UV_PYTHON_DOWNLOADS=never "$scratch/uv/bin/uv" -q "$@"; }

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

step "installing"
python3 .ci/oldest.py >"$scratch/oldest-versions.txt"
uv venv --python "$(python3 -c 'import sys; print(sys.executable)')" "$scratch/oldest"
uv pip install --python "$scratch/oldest" -c "$scratch/oldest-versions.txt" \
  "rsv-stream[all] @ git+file://$checkout" pytest hypothesis mwparserfromhell

# The tests move away from the source, so that they import the installed package.
git clone -q . "$scratch/away"
cd "$scratch/away"
uv build --wheel --out-dir "$scratch" .
rm -rf rsv_stream build ./*.egg-info
uv venv --python "$(newest_python)" "$scratch/newest"
wheel=$(echo "$scratch"/*.whl)
uv pip install --python "$scratch/newest" "$wheel"
"$scratch/newest/bin/python" -c 'import pathlib, tests.synthetic as s; s.write_corpus(pathlib.Path("corpus.txt"))'

step "the main job where site-packages is read-only"
# Root ignores permissions, so the folder is mounted read-only in a namespace of its own.
export -f main_job
XDG_CACHE_HOME="$scratch/cache" PYTHONPYCACHEPREFIX="$scratch/bytecode" unshare --map-root-user --mount bash -ec \
  'mount --bind -o ro "$0" "$0"; main_job "$0"' "$scratch/newest"
find "$scratch/cache" -name '*.nbi' | grep -c . # the kernels were cached in the user's folder instead

step "exports, written by a plain install and read by each consumer in an environment of its own"
exports() { XDG_CACHE_HOME="$scratch/cache" NUMBA_CACHE_DIR="$scratch/cache/numba" "$1/bin/python" .ci/exports.py "$2" "$scratch/exports"; }
consumer() { # a step of exports.py, and the packages that it needs
  uv venv --python python3 "$scratch/with-$1"
  uv pip install --python "$scratch/with-$1" "${@:2}"
  exports "$scratch/with-$1" "$1"
}
exports "$scratch/newest" write
uv pip install --python "$scratch/newest" "${wheel}[spacy]"
exports "$scratch/newest" write_spacy
consumer gensim gensim
consumer model2vec model2vec
consumer spacy spacy
consumer tables pandas pyarrow
uv pip install --python "$scratch/newest" "${wheel}[test]"

oldest_dependencies() {
  main_job "$scratch/oldest"
  "$scratch/oldest/bin/python" -m pytest -q tests/method tests/store tests/corpus/readers tests/corpus/test_urls.py \
    tests/corpus/test_bad_files.py tests/model/test_transformer.py tests/pipelines/test_search.py
}

# Side by side, since the tests that wait for servers leave the cores idle.
oldest_dependencies >"$scratch/oldest.log" 2>&1 &
oldest=$! status=0

step "$("$scratch/newest/bin/python" --version)"
XDG_CACHE_HOME="$scratch/cache" NUMBA_CACHE_DIR="$scratch/cache/numba" \
  "$scratch/newest/bin/python" -m pytest -q -m "not slow" tests/method tests/store tests/releases \
  tests/stages/test_best.py tests/cli/test_train.py tests/corpus/test_cases.py || status=$?

step "the oldest dependencies"
wait "$oldest" || status=$?
cat "$scratch/oldest.log"
exit "$status"
