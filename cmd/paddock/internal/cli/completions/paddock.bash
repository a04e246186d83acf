# Completion for paddock. Load it with: source <(paddock completion bash)
_paddock() {
	local line=${COMP_LINE:0:COMP_POINT} words candidate
	# COMP_WORDS is split at = and : as well, so the line is split here instead.
	read -ra words <<<"$line"
	[[ $line == *[[:space:]] ]] && words+=("")
	local current=${words[${#words[@]} - 1]}
	local typed=${current%"${current##*[=:]}"}
	COMPREPLY=()
	while IFS= read -r candidate; do
		candidate=${candidate%%$'\t'*}
		COMPREPLY+=("${candidate#"$typed"}")
	done < <("$1" __complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _paddock paddock
