# Holds one pane open, so that a program that ends leaves the page's arrangement alone.
# Usage: sh keeper.sh FILE. On Enter it reads FILE.start, if there is one, which defines `run`; then it calls that.
keeper_file=$1
keeper_label=
trap : INT QUIT
printf '\033[H\033[2J'
echo $$ > "$keeper_file"
while :; do
    : > "$keeper_file.waiting"
    until read -r _; do [ -t 0 ] || exit; done
    if [ -f "$keeper_file.start" ]; then
        . "$keeper_file.start"
    elif [ -z "$keeper_label" ]; then
        continue
    fi
    command -p tty > "$keeper_file.tty"
    command -p rm -f "$keeper_file.waiting" "$keeper_file.start"
    printf '\033[H\033[2J'
    run
    # A killed program leaves the terminal raw and reporting the mouse.
    command -p stty sane
    printf '\033[<u\033[?1049l\033[?1000l\033[?1002l\033[?1003l\033[?1006l\033[?1004l\033[?2004l\033[?7h\033[?25h\033[m'
    printf '\n %s has ended. Press Enter to start it again.\n' "$keeper_label"
done
