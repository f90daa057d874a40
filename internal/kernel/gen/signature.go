package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
)

// A signature is the parameter list of a plain kernel, and its layout on the stack.
type signature struct {
	name         string
	params, args string         // as a declaration and as a call spell them
	offsets      map[string]int // by the assembler's name: x, or x_base and x_len for a slice
	size         int
}

// readSignatures finds each function fooPlain in a folder, and files it under Foo.
func readSignatures(folder string) (map[string]signature, error) {
	paths, err := filepath.Glob(filepath.Join(folder, "*.go"))
	if err != nil {
		return nil, err
	}
	found := map[string]signature{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok {
				if stem, ok := strings.CutSuffix(f.Name.Name, "Plain"); ok {
					found[strings.ToUpper(stem[:1])+stem[1:]] = newSignature(f)
				}
			}
		}
	}
	return found, nil
}

func newSignature(f *ast.FuncDecl) signature {
	sig := signature{name: f.Name.Name, offsets: map[string]int{}}
	var params, args []string
	for _, field := range f.Type.Params.List {
		kind := types.ExprString(field.Type)
		for _, id := range field.Names {
			params = append(params, id.Name+" "+kind)
			args = append(args, id.Name)
			if strings.HasPrefix(kind, "[]") {
				sig.offsets[id.Name+"_base"], sig.offsets[id.Name+"_len"] = sig.size, sig.size+8
				sig.size += 24
			} else {
				sig.offsets[id.Name] = sig.size
				sig.size += 8
			}
		}
	}
	sig.params, sig.args = strings.Join(params, ", "), strings.Join(args, ", ")
	return sig
}
