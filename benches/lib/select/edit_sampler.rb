# frozen_string_literal: true

require_relative "edit_kinds"

module Benches
  # Draws different edits from a project, taking the kinds that it has in turn.
  class EditSampler
    # How many rounds in a row may find nothing new before a small project counts as exhausted.
    PATIENCE = 20

    def initialize(project, seed)
      @project = project
      @random = Random.new(seed)
      @paths = Git.run(project, "ls-files", "-z").split("\0").select { |path| File.file?(File.join(project, path)) }
    end

    def sample(count)
      edits = EditKinds::LARGEST.filter_map { |kind| in_largest_file(kind) }
      fruitless = 0
      while edits.size < count && fruitless < PATIENCE
        known = edits.size
        edits = (edits + one_of_each_kind).uniq { |edit| [edit.kind, edit.to_s] }
        fruitless = edits.size == known ? fruitless + 1 : 0
      end
      edits.first(count)
    end

    private

    def one_of_each_kind
      EditKinds::ALL.filter_map { |kind| first_edit(kind, paths_for(kind).shuffle(random: @random)) }
    end

    def in_largest_file(kind)
      first_edit(kind, paths_for(kind).sort_by { |path| [-File.size(File.join(@project, path)), path] })
    end

    def paths_for(kind) = @paths.select { |path| kind.covers?(path) }

    def first_edit(kind, paths)
      paths.lazy.filter_map do |path|
        kind.edit_in(path, File.read(File.join(@project, path), encoding: "UTF-8"), @random)
      end.first
    end
  end
end
