package rules

// FreshnessCaseNames returns the names in the order in which the cases are tried.
func FreshnessCaseNames() (names []string) {
	for _, c := range freshnessCases {
		names = append(names, c.name)
	}
	return names
}
