# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # The tables in each test's SQL, and the fixture sets that it has loaded.
    module Database
      # With `start` and `finish`, Rails builds no event object for it.
      module Subscriber
        def self.start(_name, _id, payload) = Guard.run { Native.note_sql(payload[:sql]) }

        def self.finish(_name, _id, _payload) = nil

        # A query that `load_async` ran on another thread is told of only when its result is used.
        def self.publish_event(event) = Guard.run { Native.note_sql(event.payload[:sql]) }
      end

      # Loading fixtures touches every table on behalf of all tests; that is not the first test's doing.
      module BulkLoad
        def create_fixtures(...)
          sets = Probes.filling("fixtures", quiet: true) { super }
          Guard.run { Database.note_tables(sets) }
          sets
        end
      end

      # Runs for every test, whether or not an earlier one loaded its fixtures.
      module Setup
        def setup_fixtures(...)
          Guard.run { Database.note_fixtures(fixture_table_names) }
          super
        end
      end

      @tables = {}

      class << self
        def install
          Libraries.on("ActiveRecord::Base", :save) do
            ::ActiveSupport::Notifications.subscribe("sql.active_record", Subscriber)
            Native.signal("sql")
          end
          Libraries.on("ActiveRecord::FixtureSet", :create_fixtures) { |set| set.singleton_class.prepend(BulkLoad) }
          Libraries.on("ActiveRecord::TestFixtures", :setup_fixtures) { |fixtures| fixtures.prepend(Setup) }
        end

        def note_fixtures(names)
          return if names.empty?

          Native.note(:fixtures, names)
          Native.note(:cache, "fixtures")
        end

        def note_tables(sets)
          Native.note(:fixture_table, Array(sets).compact.flat_map { |set| (@tables[set.name] ||= tables_of(set)) })
        end

        private

        # A row may list its many-to-many associations, which fills their join tables.
        def tables_of(set)
          listed = set.fixtures.each_value.flat_map { |row| row.fixture.keys }.uniq
          associations = listed.filter_map { |name| set.model_class&.reflect_on_association(name) }
          [set.table_name, *associations.filter_map { |it| join_table(it) }].map { |table| "#{set.name} #{table}" }
        end

        def join_table(association)
          return association.join_table if association.macro == :has_and_belongs_to_many

          association.through_reflection&.table_name
        end
      end
    end
  end
end
