// Package manual reads the project's Markdown pages, so that tests run the examples that readers see.
package manual

import (
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// Page is what a Markdown file holds.
type Page struct {
	// Anchors are the names that GitHub gives to the headings.
	Anchors []string
	// Links are the targets of the links and images, as they are written.
	Links []string
	// Blocks are the fenced code blocks, in order.
	Blocks []Block
}

// Block is a fenced code block.
type Block struct {
	Language, Text string
}

// Read parses a Markdown file.
func Read(path string) (Page, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return Page{}, err
	}
	parser := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	var page Page
	uses := map[string]int{}
	err = ast.Walk(parser.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			name := anchor(plainText(node, source))
			page.Anchors = append(page.Anchors, numbered(name, uses[name]))
			uses[name]++
		case *ast.Link:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.Image:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.FencedCodeBlock:
			page.Blocks = append(page.Blocks, Block{Language: string(node.Language(source)), Text: string(node.Lines().Value(source))})
		}
		return ast.WalkContinue, nil
	})
	return page, err
}

// Code returns the text of the page's blocks in one language.
func (p Page) Code(language string) []string {
	var found []string
	for _, block := range p.Blocks {
		if block.Language == language {
			found = append(found, block.Text)
		}
	}
	return found
}

// Policies returns the page's whole policies, of either kind. It leaves out parts of policies.
func (p Page) Policies() []string {
	var policies []string
	for _, block := range p.Code("yaml") {
		for document := range strings.SplitSeq(block, "\n---\n") {
			if strings.Contains(document, "apiVersion: egress-pacer.io/") {
				policies = append(policies, document)
			}
		}
	}
	return policies
}

func plainText(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(plainText(child, source))
	}
	return all.String()
}

// anchor follows GitHub: lower case, a hyphen for each space, and no other punctuation.
func anchor(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-', r == '_', unicode.IsLetter(r), unicode.IsDigit(r):
			return unicode.ToLower(r)
		default:
			return -1
		}
	}, heading)
}

// numbered tells apart headings with the same words, as GitHub does.
func numbered(name string, earlier int) string {
	if earlier == 0 {
		return name
	}
	return fmt.Sprintf("%s-%d", name, earlier)
}
