// Package distinct keeps lists of texts free of repeats, in the order in which they came.
package distinct

// Append appends to list those of the texts that it does not have yet.
func Append(list []string, texts ...string) []string {
	seen := make(map[string]bool, len(list)+len(texts))
	for _, text := range list {
		seen[text] = true
	}
	for _, text := range texts {
		if !seen[text] {
			seen[text] = true
			list = append(list, text)
		}
	}
	return list
}

// Of returns the first of each of the texts, in a new list.
func Of(texts []string) []string { return Append(nil, texts...) }
