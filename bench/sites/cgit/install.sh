# A code browser: cgit, showing this project at a fixed commit. The files at that commit are the true pages.
# Amble skips three of them by their extension.
git init --bare --initial-branch=main amble.git
git -C amble.git fetch --no-tags "$SOURCE/../../.." HEAD
git -C amble.git update-ref HEAD 27edf8f
git -C amble.git ls-tree -r --name-only HEAD | sed 's|^|/amble/tree/|' > truth.txt
cat > cgitrc <<END
css=/cgit.css
logo=/cgit.png
virtual-root=/
# The default is nofollow, which ends a polite crawl at its first page.
robots=index, follow
repo.url=amble
repo.path=$PWD/amble.git
END
