# frozen_string_literal: true

require "json"
require_relative "../git"

module Benches
  # A change to one line: its first `find` becomes `replace`. An empty `find` is the start of the line.
  class Edit
    # In `replace`, this stands for a number that differs from run to run, so that no cache has seen the file.
    NONCE = "@NONCE@"

    attr_reader :kind, :path, :line

    # The entries of a faults file: `{"id", "kind", "path", "line", "find", "replace", "fails"}`.
    def self.read_faults(file)
      JSON.parse(File.read(file)).to_h { |fault| [new(*fault.values_at(*%w[kind path line find replace])), fault] }
    end

    def initialize(kind, path, line, find, replace)
      @kind = kind
      @path = path
      @line = line
      @find = find.b
      @replace = replace.b
    end

    def to_s = "#{path}:#{line}"

    def rewrite(source, nonce = 1)
      lines = source.b.lines
      raise Error, "#{self} does not contain #{@find.inspect}" unless lines[line - 1]&.include?(@find)

      lines[line - 1] = lines[line - 1].sub(@find) { @replace.gsub(NONCE, nonce.to_s) }
      lines.join
    end

    # Holds the edit in the project for the length of the block.
    def applied(project, nonce = 1)
      file = File.join(project, path)
      source = File.binread(file)
      stat = File.stat(file)
      begin
        File.binwrite(file, rewrite(source, nonce))
        yield
      ensure
        restore(file, source, stat)
      end
    end

    private

    # Without the refresh, every later scan of the tree would have to hash the restored file.
    def restore(file, source, stat)
      File.binwrite(file, source)
      File.utime(stat.atime, stat.mtime, file)
      Git.run(File.dirname(file), "update-index", "-q", "--refresh")
    end
  end
end
