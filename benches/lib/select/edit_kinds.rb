# frozen_string_literal: true

require_relative "edit_kind"

module Benches
  # The kinds of edit that benches/select makes.
  module EditKinds
    N = Edit::NONCE
    SOURCES = %r{\A(app|lib)/(?!generators/).*\.rb\z}
    TESTS = %r{\A(test|spec)/.*_(test|spec)\.rb\z}

    METHOD = /^ *def [\w.]+[?!=]?(\(.*\))?\n/
    TEST_CASE = /^ *(def test_\w+|(it|test|specify) ["'].* do)\n/
    CLASS = /^ *class [A-Z][\w:]*( < [\w:]+)?\n/
    # A YAML scalar in words, up to its last letter: text can follow there whether it is quoted or not.
    WORDS = /^ +\w+: ["']?[A-Z][a-z]+ [a-z ]*[a-z](?=["']?$)/
    STATEMENT = "INDENT  Integer(#{N})\n".freeze

    # Made once each, in the largest file that they cover. The largest of all is often a test file.
    LARGEST = [
      EditKind.new("largest file", /\.rb\z/, Regexp.union(METHOD, TEST_CASE), STATEMENT),
      EditKind.new("largest source", SOURCES, METHOD, STATEMENT)
    ].freeze

    ALL = [
      EditKind.new("method", SOURCES, METHOD, STATEMENT),
      EditKind.new("constant", SOURCES, /^ *[A-Z][A-Z\d_]+ += (?=\S)/, "#{N} && "),
      EditKind.new("declaration", SOURCES, CLASS, "INDENT  attr_accessor :added_#{N}\n"),
      EditKind.new("new method", SOURCES, CLASS, "INDENT  def added_#{N}\n    #{N}\n  end\n"),
      EditKind.new("test case", TESTS, TEST_CASE, STATEMENT),
      EditKind.new("template", %r{\Aapp/views/.*\.erb\z}, /<%=[^%]*%>/, " #{N}"),
      EditKind.new("locale", %r{\Aconfig/locales/(.*[/.])?en\.yml\z}, WORDS, " #{N}"),
      EditKind.new("fixture", %r{\A(test|spec)/fixtures/\w+\.yml\z}, WORDS, " #{N}"),
      EditKind.new("route", %r{\Aconfig/routes(/.*)?\.rb\z}, %r{^ *(get|post|match) ["']/?(?=\w)}, "v#{N}/"),
      EditKind.new("new route", %r{\Aconfig/routes\.rb\z}, /^.*routes\.draw do\n/,
                   "  get \"added_#{N}\", to: \"added#show\"\n")
    ].freeze
  end
end
