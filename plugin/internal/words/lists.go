package words

import (
	"fmt"
	"strings"
)

// List writes the first few of some names, and how many more there are.
func List(names []string, shown int) string {
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Count writes a number with the form of a word that fits it, as in "1 pod" and "2 pods".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// Lines joins lines, each made Plain.
func Lines(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(Plain(line) + "\n")
	}
	return text.String()
}
