#compdef paddock
# Completion for paddock. Load it, after compinit, with: source <(paddock completion zsh)
_paddock() {
	local line
	local -a candidates
	for line in ${(f)"$(${words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"}; do
		candidates+=("${${line//:/\\:}/$'\t'/:}")
	done
	if (( ${#candidates} )); then
		_describe paddock candidates
	else
		compset -P '--*='
		_files
	fi
}
if [[ ${funcstack[1]} == _paddock ]]; then
	_paddock "$@"
else
	compdef _paddock paddock
fi
