package main

type resumeCmd struct{}
