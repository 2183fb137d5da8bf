# frozen_string_literal: true

require "ripper"
require_relative "edit"

module Benches
  # A kind of edit: in which files, at which lines, and what changes there.
  class EditKind
    TEXT_TOKENS = %i[on_tstring_content on_embdoc on_comment on_heredoc_end].freeze

    attr_reader :name

    # `change` follows the first match of `site` in a line. A site that takes in the newline adds a line.
    def initialize(name, paths, site, change)
      @name = name
      @paths = paths
      @site = site
      @change = change
    end

    def covers?(path) = @paths.match?(path)

    # A random edit of this kind that leaves the file valid, or nil if it has no place for one.
    def edit_in(path, source, random)
      edits = sites(path, source).shuffle(random:).lazy.map do |line, text|
        Edit.new(name, path, line, text, text + @change.sub("INDENT", text[/\A */]))
      end
      edits.find { |edit| !path.end_with?(".rb") || Ripper.sexp(edit.rewrite(source).force_encoding("UTF-8")) }
    end

    private

    def sites(path, source)
      found = source.scrub.each_line.with_index(1).filter_map { |text, line| [line, text[@site]] if @site.match?(text) }
      return found if found.empty? || !path.end_with?(".rb")

      text_lines = text_lines(source)
      found.reject { |line, _| text_lines.key?(line) }
    end

    # Lines that start inside a string or a comment, where what looks like code is not.
    def text_lines(source)
      Ripper.lex(source).each_with_object({}) do |((line, column), type, text), lines|
        next unless TEXT_TOKENS.include?(type)

        ((column.zero? ? line : line + 1)..(line + text.b.chomp.count("\n"))).each { |number| lines[number] = true }
      end
    end
  end
end
