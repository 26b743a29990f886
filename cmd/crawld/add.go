package main

type addCmd struct{}
