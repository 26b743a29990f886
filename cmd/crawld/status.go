package main

type statusCmd struct{}
