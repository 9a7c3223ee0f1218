# Shows one slot of the Workers page: attached whenever it can be, and otherwise as the slot's last text.
program=$1 socket=$2 session=$3 text=$4
unset TMUX TMUX_PANE
stty -echo -isig
drawn=
while [ -t 0 ]; do
    # -N: a viewer never starts the server.
    if [ -S "$socket" ] && "$program" -N -S "$socket" has-session -t "=$session" 2>/dev/null; then
        "$program" -uN -S "$socket" attach-session -t "=$session"
        drawn=
    fi
    if [ -z "$drawn" ]; then
        printf '\033[H\033[2J\033[?25l'
        cat "$text" 2>/dev/null || printf 'No worker here yet.'
        drawn=yes
    fi
    sleep 1
done
