#!/bin/sh
# check_install.sh wheel|sdist|git [--borrow]
# Install into a new environment outside the checkout, make that read-only, and run the demo.
# --borrow takes the dependencies from .venv, which saves some minutes. git installs the last commit.
set -eu
checkout=$(pwd)
venv=$checkout/.venv
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT

"$venv/bin/python" -m build --outdir "$work" . >"$work/build.log" 2>&1 || { cat "$work/build.log"; exit 1; }
case $1 in
wheel) package=$(echo "$work"/*.whl) ;;
sdist) package=$(echo "$work"/*.tar.gz) ;;
git) package=git+file://$checkout ;;
esac
site='import sysconfig; print(sysconfig.get_path("purelib"))'
if [ "${2:-}" = --borrow ]; then
    "$venv/bin/python" -m venv --without-pip "$work/env"
    "$venv/bin/pip" --python "$work/env/bin/python" install --quiet --no-deps --no-compile "$package"
    # A path in a .pth file is not searched for further .pth files, so the checkout stays out of reach.
    "$venv/bin/python" -c "$site" >"$("$work/env/bin/python" -c "$site")/borrowed.pth"
else
    make --silent "$work/env/torch"
    "$work/env/bin/pip" install --quiet "$package"
fi

cd "$work"
# Permissions do not stop root; a file where each cache folder would go does.
own=$(env/bin/python -c "$site")/jetquench
find "$own" -name __pycache__ -prune -exec rm -r {} +
find "$own" -type d -exec touch {}/__pycache__ \;
chmod -R a-w env
XDG_CACHE_HOME=$work/cache env/bin/jetquench demo -o demo ${2:+--set lstm.epochs=3 --set levels=reco}
test -s demo/report.html
test -d cache/numba
